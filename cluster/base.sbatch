#!/bin/bash
{# What all jobs share. sbatch runs in the snapshot, so the logs' paths are relative to it. #}
#SBATCH --job-name=stylezoo-{{ job }}
#SBATCH --time={{ asks.time }}
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task={{ asks.cpus }}
{% if cluster.account %}
#SBATCH --account={{ cluster.account }}
{% endif %}
{% if asks.partition %}
#SBATCH --partition={{ asks.partition }}
{% endif %}
{% if asks.memory %}
#SBATCH --mem={{ asks.memory }}
{% endif %}
{% if asks.gpus %}
#SBATCH --gres=gpu:{{ asks.gpus }}
{% endif %}
#SBATCH --open-mode=append
{% block directives %}
#SBATCH --nodes=1
#SBATCH --output=logs/{{ job }}.log
{% endblock %}
{% for option in asks.options %}
#SBATCH {{ option }}
{% endfor %}

set -e
{{ cluster.preamble }}
set +e

# The snapshot holds the code, parameters and styles as they were when submitted.
cd {{ snapshot | quote }} || exit 1
export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}"
export STYLEZOO_COMMIT={{ commit | quote }}
{% if trunks %}
export STYLEZOO_TRUNKS={{ trunks | quote }}
{% endif %}

{% block work %}{% endblock %}
