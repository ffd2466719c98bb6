"""The kind of run that turns an oracle into a program."""
