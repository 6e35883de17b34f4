# DAQ software that writes CSV files. The results go to standard output, as JSON lines.
gateway: 127.0.0.1:50051
connections:
  daq:
    protocol: file
    path: ../../data/daq-*.csv  # the newest that matches. For standard input, write "-"
    machines:
      sim-lathe-1:
        blocks:
          # By the names in the header. A time column shows where rows were lost.
          - channels: [spindle_torque, spindle_speed, z_velocity, z_torque,
                       x_velocity, x_torque, vibration_x, vibration_z]
        context: {tool: tool, part: part}

  results:
    protocol: jsonl
    machines:
      sim-lathe-1: {}
