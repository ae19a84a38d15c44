# What `stylezoo submit` asks of the cluster. docs/cluster.md explains every key.
account: null

# Folders that every node sees: one for the submissions' snapshots and logs, and one for the
# pretrained trunks (null is the Hugging Face cache in your home folder).
scratch: build/slurm
trunks: null

# Shell lines that start every job, such as `module load cuda`.
preamble: ""
# A command to run Python through, such as [apptainer, exec, --nv, /images/stylezoo.sif].
wrapper: []
# null is the interpreter that runs `stylezoo submit`.
python: null

prepare:
  partition: null
  time: "02:00:00"
  cpus: 8
  memory: 16G

# For each model. CPUs, memory and GPUs are per node.
train:
  partition: null
  time: "04:00:00"
  nodes: 1
  gpus: 1
  cpus: 8
  memory: 32G
  options: []

publish:
  partition: null
  time: "02:00:00"
  cpus: 8
  memory: 16G
