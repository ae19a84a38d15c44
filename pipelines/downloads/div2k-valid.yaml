url: https://data.vision.ee.ethz.ch/cvl/DIV2K/DIV2K_valid_HR.zip
sha256: "20dd31fd84d777bc1cf5d6b7654a3f569c0aec74458ae094122ad1d0489900fc"
credit: "DIV2K (Agustsson and Timofte 2017). Academic research only"
bytes: 448993893
photos: 100
