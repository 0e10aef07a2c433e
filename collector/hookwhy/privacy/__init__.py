"""What is kept of recorded text: secret masking and metadata reduction."""
