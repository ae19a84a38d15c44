{% extends "base.sbatch" %}
{% from "ranks.sbatch" import on_ranks with context %}
{% block directives %}
#SBATCH --nodes={{ asks.nodes }}
{% endblock %}
{% block work %}
{{ on_ranks("doctor") }}
{% endblock %}
