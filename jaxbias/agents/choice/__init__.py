"""What a model's pick among options depends on."""
