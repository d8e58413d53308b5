"""The computer itself: threads, files, memory, hardware, the log, the terminal and systemd."""
