url: https://raw.githubusercontent.com/jcjohnson/fast-neural-style/813c83441953ead2adb3f65f4cc2d5599d735fa7/images/styles/udnie.jpg
sha256: "c3d3d4b9e325b485820d1a91df3bad591c2bab86919412e9f1b424e862cf204a"
credit: "Picabia, Udnie, 1913"
bytes: 465199
