"""Faults that outlast a call or a process: hangs, crashes, and what is remembered."""
