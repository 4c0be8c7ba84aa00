# SPDX-License-Identifier: GPL-2.0
"""What users write: rules, workloads, scenarios, known lists and kernel options."""
