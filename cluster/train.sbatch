{% extends "base.sbatch" %}
{% block directives %}
#SBATCH --nodes={{ asks.nodes }}
#SBATCH --array=0-{{ training | length - 1 }}{{ "%" ~ asks.at_once if asks.at_once }}
#SBATCH --output=logs/train-%a.log
#SBATCH --signal=B:USR1@{{ asks.warning_seconds }}
#SBATCH --requeue
{% endblock %}
{% block work %}
models=({{ training | map("quote") | join(" ") }})
model=${models[$SLURM_ARRAY_TASK_ID]}

# Near the time limit, a file asks the ranks to save and stop: a signal would kill their launcher.
stop=$PWD/logs/$model.stop
rm -f "$stop"
trap 'touch "$stop"' USR1

first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
address=$(scontrol show node "$first" | grep -o 'NodeAddr=[^ ]*' | cut -d= -f2)

# One task a node, which starts that node's ranks through `accelerate launch`.
srun --cpus-per-task={{ asks.cpus }} --kill-on-bad-exit=1 \
    bash -c 'exec "$@" --machine-rank="$SLURM_NODEID"' node \
    {{ stylezoo }} stage train "$model" \
    --processes={{ asks.nodes * (asks.gpus or asks.cpu_ranks) }} --gpus={{ asks.gpus }} --machines={{ asks.nodes }} \
    --address="$address" --port=$((20000 + SLURM_JOB_ID % 10000)) --stop-file="$stop" &
step=$!

# A trapped signal ends `wait` early; the last one gives the step's real status.
while kill -0 $step 2>/dev/null; do wait $step; done
wait $step
status=$?

# After the warning, an unfinished task goes back into the queue and resumes from its checkpoint.
if [ $status -ne 0 ] && [ -e "$stop" ]; then
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID}"
fi
exit $status
{% endblock %}
