url: https://raw.githubusercontent.com/jcjohnson/fast-neural-style/813c83441953ead2adb3f65f4cc2d5599d735fa7/images/styles/composition_vii.jpg
sha256: "8f992ed4aecd6dd56972d7bc8166761de7c94e670ee6effa8fd05f3daeb33409"
credit: "Kandinsky, Composition VII, 1913"
bytes: 202426
