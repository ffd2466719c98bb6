"""Taking runs to other people and places: share links, offline files, run files and backups."""
