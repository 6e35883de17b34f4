# Reads one Sparkplug B node, and publishes the results as another. Start `mosquitto` first.
gateway: 127.0.0.1:50051
connections:
  broker:
    protocol: sparkplug
    address: 127.0.0.1:1883
    show_unarmed: true  # only people read the results
    machines:
      sim-lathe-1:
        source: {group: plant, node: cell-1, device: lathe-1}
        blocks:
          # Each is a FloatArray metric of that name.
          - channels: [spindle_torque, spindle_speed, z_velocity, z_torque,
                       x_velocity, x_torque, vibration_x, vibration_z]
            counter: Block Counter
        context: {tool: NC/Tool, part: NC/Part, execution: NC/Execution}
        outputs: {group: plant, node: cutwatch-lathe-1, accept: [acknowledge, tool_replaced]}
