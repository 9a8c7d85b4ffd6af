"""Every length: arrays whose size is a variable, and the sums over them."""
