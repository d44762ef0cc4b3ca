"""Entry points for fitting one attribute with any number of classes.

Each is its arithmetic compiled as it stands: numba would optimise it again inside every caller.
"""

from gpucta_kernels import oda_assignment, oda_folds, oda_graph, oda_intervals, oda_work
from gpucta_kernels.compiling import kernel

set_scales = kernel(oda_graph.set_scales)
narrow = kernel(oda_work.narrow)
survey_intervals = kernel(oda_intervals.survey_intervals)
choose_intervals = kernel(oda_intervals.choose_intervals)
survey_assignments = kernel(oda_assignment.survey_assignments)
choose_assignment = kernel(oda_assignment.choose_assignment)
find_stand_ins = kernel(oda_folds.find_stand_ins)
answer_folds = kernel(oda_folds.answer_folds)
keep_wrong_answers = kernel(oda_folds.keep_wrong_answers)
