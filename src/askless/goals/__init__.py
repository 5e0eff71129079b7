"""What a job is for. Each goal plans the questions and reads the answers."""
