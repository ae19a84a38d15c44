from stylezoo.cli import main

main()
