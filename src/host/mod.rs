//! Files, processes, sockets and the terminal.
