"""Devices, hosts, precision, compilation, chunks and journals. It knows nothing about claims."""
