"""Entry points for fitting one attribute with any number of classes.

Each is its arithmetic compiled as it stands: numba would optimise it again inside every caller.
"""

from gpucta_kernels.compiling import kernel
from gpucta_kernels.several_classes import assignment, folds, graph, intervals, work

set_scales = kernel(graph.set_scales)
narrow = kernel(work.narrow)
survey_intervals = kernel(intervals.survey_intervals)
choose_intervals = kernel(intervals.choose_intervals)
survey_assignments = kernel(assignment.survey_assignments)
choose_assignment = kernel(assignment.choose_assignment)
find_stand_ins = kernel(folds.find_stand_ins)
answer_folds = kernel(folds.answer_folds)
keep_wrong_answers = kernel(folds.keep_wrong_answers)
