"""What the lists that a system exported show, against its log."""
