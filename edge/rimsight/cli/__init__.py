"""Thin commands. Each imports its machinery when it runs, so that --help stays quick."""
