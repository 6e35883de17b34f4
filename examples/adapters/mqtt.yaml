# JSON and packed blocks through a broker. Start `mosquitto`, and see the results with:
#   mosquitto_sub -v -t 'cutwatch/#'
gateway: 127.0.0.1:50051
connections:
  broker:
    protocol: mqtt
    address: 127.0.0.1:1883
    machines:
      sim-lathe-1:
        blocks:
          # {"counter": 17, "samples": [[0.1, 2.5, ...], ...]}
          - channels: &channels [spindle_torque, spindle_speed, z_velocity, z_torque,
                       x_velocity, x_torque, vibration_x, vibration_z]
            at: plant/lathe-1/signal
        context:
          tool: {at: plant/lathe-1/state, field: tool}
          part: {at: plant/lathe-1/state, field: part}
          execution: plant/lathe-1/execution
        commands:
          acknowledge: plant/lathe-1/acknowledge
        outputs: cutwatch/lathe-1

      sim-lathe-2:
        blocks:
          # A uint32 counter, and then rows of float32, all little-endian.
          - {channels: *channels, at: plant/lathe-2/signal, format: packed}
        outputs: cutwatch/lathe-2
