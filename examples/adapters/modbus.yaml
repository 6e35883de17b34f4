# A PLC that is a Modbus server, and a server of our own for one that is a client:
#   mbpoll -0 -r 0 -c 16 -p 5021 127.0.0.1
gateway: 127.0.0.1:50051
connections:
  plc:
    protocol: modbus
    address: 127.0.0.1:5020
    byte_order: CDAB
    machines:
      sim-lathe-1:
        unit: 1
        blocks:
          - channels: [spindle_torque, spindle_speed, z_velocity, z_torque,
                       x_velocity, x_torque, vibration_x, vibration_z]
            at: 1000  # 4 slots of 100 rows of 8 channels, at two registers each
            type: float32
            counter: 999
            samples: 100
            slots: 4
        context:
          tool: 110
          execution: {at: 111, map: {0: stopped, 1: running, 2: feed_hold, 3: setup}}
          part: {at: 112, type: text, length: 8}
        commands: {acknowledge: 100, report_taken: 101, tool_replaced: 102, test_alarm: 103}
        outputs: 0  # the register map, from 0 to 59

  panel:
    protocol: modbus-server
    listen: 127.0.0.1:5021
    machines:
      sim-lathe-1:
        outputs: 0
        commands: {acknowledge: 100, test_alarm: 103}
