from ulpfuzz._command import main

main()
