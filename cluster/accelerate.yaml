# The Accelerate config of every job with more than one process. The counts of processes and
# machines, and the first machine's address, are given on the command line.
compute_environment: LOCAL_MACHINE
# Right for CPU ranks too: any other type starts processes that never connect.
distributed_type: MULTI_GPU
gpu_ids: all
rdzv_backend: static
same_network: true
use_cpu: false
# The recipe's `precision` decides this.
mixed_precision: "no"
