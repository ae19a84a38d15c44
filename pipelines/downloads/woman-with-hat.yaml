url: https://raw.githubusercontent.com/jcjohnson/neural-style/07c4b8299f8fbdafec0c514fc820ff1d7ff62e46/examples/inputs/woman-with-hat-matisse.jpg
sha256: "6a8b2383d9c110354a97a42c74bdcc5341be879cbb842ddb7ab5843dbdf56d53"
credit: "Matisse, Woman with a Hat, 1905"
bytes: 101689
