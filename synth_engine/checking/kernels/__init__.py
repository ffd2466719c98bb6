"""The compiled parts of checking. A change to any file here compiles them all again."""
