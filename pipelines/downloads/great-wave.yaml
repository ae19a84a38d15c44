url: https://raw.githubusercontent.com/jcjohnson/fast-neural-style/813c83441953ead2adb3f65f4cc2d5599d735fa7/images/styles/wave.jpg
sha256: "14bcf58a39b7095168f27756d76d0c615bb8954acc5eae9e62c66a9684c2ee2b"
credit: "After Hokusai, The Great Wave, about 1831 (a widened edit)"
bytes: 148634
