from lineate.cli import main

main()
