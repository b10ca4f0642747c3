"""`python -m fieldpack` is the command."""

from fieldpack_command import main

if __name__ == "__main__":
    main()
