"""The AMD target: kernels as code objects that HIP loads."""
