{% extends "base.sbatch" %}
{% from "ranks.sbatch" import on_ranks with context %}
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

{{ on_ranks('stage train "$model"') }} --stop-file="$stop" &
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
