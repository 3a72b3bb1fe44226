"""Where sshd's messages come from: files, standard input and the journal."""
