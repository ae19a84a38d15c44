{# Runs a stylezoo command on every rank of the job. #}
{% macro on_ranks(command) %}
first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
address=$(scontrol show node "$first" | grep -o 'NodeAddr=[^ ]*' | cut -d= -f2)

# One task a node, which starts that node's ranks through `accelerate launch`.
srun --export=ALL --cpus-per-task={{ asks.cpus }} --kill-on-bad-exit=1 \
    bash -c 'exec "$@" --machine-rank="$SLURM_NODEID"' node \
    {{ stylezoo }} {{ command }} \
    --processes={{ asks.nodes * (asks.gpus or asks.cpu_ranks) }} --gpus={{ asks.gpus }} --machines={{ asks.nodes }} \
    --address="$address" --port=$((20000 + SLURM_JOB_ID % 10000))
{%- endmacro %}
