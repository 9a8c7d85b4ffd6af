"""What a claim's observed value depends on, and where it meets a target."""
