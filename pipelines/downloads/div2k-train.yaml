url: https://data.vision.ee.ethz.ch/cvl/DIV2K/DIV2K_train_HR.zip
sha256: "9d0b9c463f6e35b6c62cc6a930ee2224f670b34c1df841a57670f9acf0f6c335"
credit: "DIV2K (Agustsson and Timofte 2017). Academic research only"
bytes: 3530603713
photos: 800
