"""Gives sandboxed commands a copy of `.git`, and takes only checked data from it into the real one."""
