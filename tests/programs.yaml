# For each region of each whole program, under `--tile-size 8`: how often the new code and the fallback
# run, and its nests of tile loops. Threads share a loop marked `*`, `wave` is a wavefront with barriers, and `lines of` one without.
attributes:
  - 1 new, 0 fallback; i*
  - 1 new, 0 fallback; no tiles
awkward_macros:
  - 1 new, 0 fallback; i*
bounds_near_the_limits:
  - 2 new, 1 fallback; lines of i* j
byte_sums:
  - 4 new, 0 fallback; i*
  - 4 new, 0 fallback; j*
  - 4 new, 0 fallback; i*
called_from_threads:
  - 8 new, 0 fallback; i*
calls_keep_their_order:
  - 1 new, 0 fallback; q* p, lines of p* q
casts_float_literals:
  - 8 new, 0 fallback; i*
choices:
  - 4 new, 0 fallback; i*
  - 1 new, 0 fallback; i*
  - 1 new, 0 fallback; i*
closures:
  - 4 new, 0 fallback; lines of via and from* to, to* via from, from* via
  - 4 new, 0 fallback; lines of k and i* j, j* k i, i* k j, j* i k
  - 4 new, 0 fallback; lines of k and i* j, k* i, j* i, i* k, j* k i, k* i, j* i k, j*, k* i, j* i k, i* j, i* k j, j* i k, i* k, j* i k
complex_numbers:
  - 2 new, 0 fallback; j*
continue:
  - 3 new, 0 fallback; i*, i*
convolution_7_deep:
  - 4 new, 2 fallback; y* b x b y
counters_after_loops:
  - 56 new, 0 fallback; j* i, k*
counters_of_strided_nests:
  - 169 new, 0 fallback; i*, k* i, i*
crosswise:
  - 6 new, 0 fallback; i* j
  - 6 new, 0 fallback; i* j
  - 6 new, 0 fallback; j* i, i* j
data_dependent_if_ternary:
  - 8 new, 0 fallback; i* j
declarations:
  - 2 new, 0 fallback; i*
declarations_shadowing:
  - 8 new, 0 fallback; i*
everyday_operators:
  - 2 new, 0 fallback; i*
  - 2 new, 0 fallback; no tiles
flat_arrays:
  - 2 new, 1 fallback; j* i k
  - 2 new, 0 fallback; i* j k
  - 2 new, 0 fallback; j* i
  - 1 new, 0 fallback; i* j
  - 1 new, 1 fallback; j* i
  - 1 new, 0 fallback; i* j
  - 1 new, 0 fallback; i* j
fractional_pivot:
  - 2 new, 0 fallback; j*, j
functions:
  - 2 new, 0 fallback; i*, i*, j* i
  - 2 new, 0 fallback; j* i
  - 2 new, 0 fallback; j* i
gathers:
  - 7 new, 0 fallback; j* i
  - 6 new, 0 fallback; no tiles
generated_name_clash:
  - 8 new, 0 fallback; c1* t2, lines of t2* c1
guarded_reads:
  - 2 new, 0 fallback; j* i, j* i
helpers:
  - 1 new, 0 fallback; j* i, j* i
  - 1 new, 0 fallback; i* i, i* j, i*
  - 1 new, 0 fallback; no tiles
histograms:
  - 4 new, 0 fallback; bin*, i*, bin*
  - 4 new, 0 fallback; bin*, i*, bin*
  - 4 new, 0 fallback; bin*, i*, bin*
  - 4 new, 0 fallback; bin*, y* x, bin*
  - 4 new, 0 fallback; no tiles
host_code_extensions:
  - 2 new, 0 fallback; i* j
imperfect_nest_chain:
  - 8 new, 0 fallback; i* j, j* i k, i* j, j* i k, i* j, j* k i
increment_in_subscript:
  - 8 new, 0 fallback; i*
indirect_gather_histogram:
  - 8 new, 0 fallback; no tiles
indirect_subscripts:
  - 1 new, 0 fallback; no tiles
initialisers:
  - 3 new, 0 fallback; j* i
  - 3 new, 0 fallback; i*, i*, lines of i* k, i*
inline_helper_calls:
  - 8 new, 0 fallback; i* i
inplace_stencil_skewing:
  - 7 new, 0 fallback; lines of t and i* j
intervals:
  - 7 new, 0 fallback; length*, row* column, lines of row* column column k
  - 7 new, 0 fallback; j*, i* j, lines of i* j
  - 7 new, 0 fallback; j*, j* i, lines of j* i j k
  - 7 new, 0 fallback; column*, row* column, lines of row* column column part
  - 7 new, 0 fallback; length*, lines of length* i
  - 7 new, 0 fallback; i*, s*
  - 7 new, 0 fallback; i*, i*, s* i, i*
iterator_live_after_loop:
  - 8 new, 0 fallback; i* j, k*
iterator_types:
  - 8 new, 0 fallback; j* i, k*, i*
jumps:
  - 4 new, 0 fallback; j* i, i*
  - 4 new, 0 fallback; j* i
libm_calls:
  - 8 new, 0 fallback; i* j, i* j
linearised_subscripts:
  - 7 new, 1 fallback; i* j k
loops_on_data:
  - 2 new, 0 fallback; j* i, i*
many_statements:
  - 7 new, 0 fallback; lines of i* j
maths_calls:
  - 4 new, 0 fallback; i*
  - 4 new, 0 fallback; i* j
  - 4 new, 0 fallback; i*
members:
  - 1 new, 2 fallback; i* j
  - 1 new, 0 fallback; i* j
  - 1 new, 1 fallback; j* i
  - 1 new, 0 fallback; j* i
  - 1 new, 1 fallback; i* j
memory_calls:
  - 3 new, 0 fallback; i* at, at* i, at* i, i*, i*, at*, at*
  - 3 new, 0 fallback; i*, at* at
  - 3 new, 6 fallback; i*, i*
  - 3 new, 0 fallback; at* at, i*, at*
min_max_macro_bounds:
  - 8 new, 0 fallback; i*
modulo_time_buffer:
  - 8 new, 0 fallback; lines of i and i*, i*
multiple_regions:
  - 24 new, 0 fallback; i*
  - 8 new, 0 fallback; i* j
  - 8 new, 0 fallback; no tiles
  - 24 new, 0 fallback; i*
names_like_ours:
  - 1 new, 0 fallback; lines of i* j
near_products:
  - 2 new, 0 fallback; j* i k
  - 2 new, 0 fallback; j* i k
  - 2 new, 0 fallback; j* i k
  - 2 new, 0 fallback; j* i k
  - 2 new, 0 fallback; at*
neighbours:
  - 9 new, 0 fallback; lines of i and i* j
  - 9 new, 0 fallback; lines of i and i*
  - 9 new, 0 fallback; lines of i and i*
  - 9 new, 0 fallback; i* t j
non_ascii_comments:
  - 8 new, 0 fallback; i* j
nonaffine_bounds_and_steps:
  - 6 new, 0 fallback; i*
one_iteration:
  - 3 new, 0 fallback; no tiles
  - 3 new, 0 fallback; k* j, j* r k
ordered_rows:
  - 4 new, 0 fallback; i* j
  - 4 new, 0 fallback; i*
  - 4 new, 0 fallback; i* j
  - 4 new, 0 fallback; i* j
  - 4 new, 0 fallback; i* j
  - 4 new, 0 fallback; i* j, i* j
  - 4 new, 0 fallback; i*
overlapping_arguments:
  - 2 new, 2 fallback; i*
overlapping_pointer_arguments:
  - 19 new, 30 fallback; i*
own_openmp:
  - 1 new, 0 fallback; no tiles
  - 1 new, 0 fallback; j* i, j* i
  - 1 new, 0 fallback; j* i
  - 2 new, 0 fallback; i*
pipelines:
  - 4 new, 0 fallback; y_block* x_block x
  - 4 new, 0 fallback; x_block* y_block
  - 4 new, 0 fallback; x* y
  - 4 new, 0 fallback; x* y
pivots:
  - 4 new, 0 fallback; lines of k and i* j, j* k i, i* k
  - 4 new, 0 fallback; i*, lines of k* i, i* k
  - 4 new, 0 fallback; j*, lines of i* j
pointer_to_a_bound:
  - 1 new, 1 fallback; i*
pointers_that_move:
  - 1 new, 0 fallback; j*
  - 1 new, 1 fallback; no tiles
preprocessor_in_region:
  - 8 new, 0 fallback; i* j
recurrences:
  - 6 new, 0 fallback; lines of i* j
  - 6 new, 0 fallback; lines of i and i* j, j* i
  - 6 new, 0 fallback; lines of i* j
reduction_sum_max:
  - 8 new, 0 fallback; j* i
reductions:
  - 2 new, 0 fallback; i*
  - 3 new, 0 fallback; i* j
  - 3 new, 0 fallback; i*, lines of j* i
  - 3 new, 0 fallback; no tiles
row_pointers:
  - 8 new, 4 fallback; i* j
running_sums:
  - 4 new, 0 fallback; no tiles
  - 8 new, 0 fallback; no tiles
  - 4 new, 0 fallback; no tiles
  - 4 new, 0 fallback; y*, lines of y* x
  - 4 new, 0 fallback; no tiles
  - 4 new, 0 fallback; no tiles
  - 4 new, 0 fallback; no tiles
scalar_privatisation:
  - 8 new, 0 fallback; i* j
scans:
  - 1 new, 1 fallback; i* t
  - 1 new, 1 fallback; i*
short_loops:
  - 4 new, 0 fallback; lines of i and i* j
  - 4 new, 0 fallback; i* j u v
  - 4 new, 0 fallback; i* j
  - 4 new, 0 fallback; lines of i and i* j
side_effect_calls:
  - 8 new, 0 fallback; no tiles
skewed_subscripts:
  - 2 new, 0 fallback; i* i
spellings:
  - 4 new, 0 fallback; i* j
  - 4 new, 0 fallback; i* j
  - 1 new, 3 fallback; lines of i and i* j
  - 2 new, 2 fallback; j* t i
  - 3 new, 1 fallback; left* i
  - 4 new, 0 fallback; lines of ii and i* j
stale_reduction:
  - 72 new, 0 fallback; lines of k*, lines of i* k
stencil_in_place:
  - 3 new, 0 fallback; lines of t and i* j
strided_last_writes:
  - 1 new, 0 fallback; j* k, k*
structs:
  - 1 new, 1 fallback; i*
subscript_leaves_its_row:
  - 1 new, 1 fallback; j* i
substitutions:
  - 8 new, 0 fallback; lines of j* i
  - 8 new, 0 fallback; lines of k* j
  - 8 new, 0 fallback; i* k j
  - 8 new, 0 fallback; t* i j
  - 8 new, 0 fallback; j*
  - 8 new, 0 fallback; i*
sweeps:
  - 5 new, 0 fallback; lines of t and i* j
  - 5 new, 0 fallback; lines of t and i* j
  - 5 new, 0 fallback; lines of t and i* j
  - 5 new, 0 fallback; lines of t and j* i
switches:
  - 5 new, 0 fallback; j* i
  - 5 new, 0 fallback; i*
tables_of_rows:
  - 2 new, 3 fallback; i* j
  - 1 new, 0 fallback; j* i
  - 1 new, 0 fallback; no tiles
temporaries:
  - 5 new, 0 fallback; j* i k, j* i
  - 5 new, 0 fallback; i* j i k
  - 5 new, 0 fallback; i*
  - 5 new, 0 fallback; j*
  - 5 new, 0 fallback; j* i
  - 5 new, 0 fallback; no tiles
  - 5 new, 0 fallback; j* i
triangular_empty_domains:
  - 10 new, 0 fallback; lines of i* j, i* j k
types_and_literals:
  - 1 new, 0 fallback; i*, i*, i*
unbraced_and_several:
  - 2 new, 0 fallback; i*
  - 3 new, 0 fallback; no tiles
  - 3 new, 0 fallback; no tiles
unsigned_wraparound:
  - 3 new, 5 fallback; i*
variable_length_temporaries:
  - 1 new, 0 fallback; i*, i*
vla_parameters:
  - 6 new, 0 fallback; j*
while_break_continue:
  - 8 new, 0 fallback; no tiles
windows:
  - 5 new, 3 fallback; c* y x, c* y x
  - 5 new, 3 fallback; c* y x
  - 8 new, 0 fallback; y* x v
wrap_around:
  - 3 new, 1 fallback; lines of i and i*, j* i
  - 3 new, 0 fallback; no tiles
  - 1 new, 1 fallback; no tiles
write_meets_read:
  - 1 new, 0 fallback; lines of k and i* j, j* k i, i* k j, j* i k, j* i, j* i
