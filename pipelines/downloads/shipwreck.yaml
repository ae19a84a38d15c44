url: https://raw.githubusercontent.com/lengstrom/fast-style-transfer/0d3d981f7ab948253d355585bdbdfa914247b4d0/examples/style/the_shipwreck_of_the_minotaur.jpg
sha256: "05e6d80cee6b2df5c3425f8f59105e62804d8a7ffe688aa69739c1f787a09dd9"
credit: "Turner, The Wreck of a Transport Ship, about 1810"
