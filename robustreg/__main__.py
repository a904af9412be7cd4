from robustreg.cli import main

main()
