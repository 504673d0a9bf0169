
proc setting {name otherwise} {
  if {[info exists ::env($name)]} { return $::env($name) }
  return $otherwise
}

set steps [setting STEPS {csim csynth cosim export}]
foreach top [setting TOPS $tops] {
  open_project -reset $top
  set_top $top
  add_files $kernel -cflags -ffp-contract=off
  # The cores flush subnormal numbers, and functions such as exp round in their own way.
  foreach file [concat $bench [setting SOURCES {}]] {
    add_files -tb $file -cflags "$flags -DSCOPC_TOLERANT=1"
  }
  open_solution -flow_target vitis solution
  set_part $part
  create_clock -period $period
  if {"csim" in $steps} { csim_design }
  if {"csynth" in $steps} { csynth_design }
  if {"cosim" in $steps} { cosim_design }
  if {"export" in $steps} { export_design -format xo -output $top.xo }
  close_project
}

exit
