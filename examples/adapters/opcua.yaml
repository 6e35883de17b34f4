# A PLC with an OPC UA server, and a server of our own for SCADA to browse. Make the keys first:
#   cutwatch opcua-identity credentials/adapter
#   cutwatch opcua-identity credentials/plc      # for the simulated PLC alone
gateway: 127.0.0.1:50051
connections:
  plc:
    protocol: opcua
    url: opc.tcp://127.0.0.1:4840
    identity: ../../credentials/adapter
    server_certificate: ../../credentials/plc/certificate.der
    machines:
      sim-lathe-1:
        blocks:
          - channels: [spindle_torque, spindle_speed, z_velocity, z_torque,
                       x_velocity, x_torque, vibration_x, vibration_z]
            at: ns=2;s=Daq.Samples       # 8 slots of 100 rows of 8 channels
            counter: ns=2;s=Daq.Counter
            samples: 100
            slots: 8
        context:
          program: ns=2;s=Nc.Program
          tool: ns=2;s=Nc.Tool
          part: ns=2;s=Cell.Part
          execution: {at: ns=2;s=Nc.State, map: {0: stopped, 1: running, 2: feed_hold, 3: setup}}
        commands:
          acknowledge: ns=2;s=Cutwatch.Acknowledge
          report_taken: ns=2;s=Cutwatch.ReportTaken
          tool_replaced: ns=2;s=Cutwatch.ToolReplaced
          test_alarm: ns=2;s=Cutwatch.TestAlarm
        outputs:
          heartbeat: ns=2;s=Cutwatch.Heartbeat
          status: ns=2;s=Cutwatch.Status
          reason: ns=2;s=Cutwatch.Reason
          able_to_monitor: ns=2;s=Cutwatch.AbleToMonitor
          alarm: ns=2;s=Cutwatch.Alarm
          wear: ns=2;s=Cutwatch.Wear
          tool_replaced_done: ns=2;s=Cutwatch.ToolReplacedDone
          report_ready: ns=2;s=Cutwatch.ReportReady
          report_status: ns=2;s=Cutwatch.ReportStatus
          report_part: ns=2;s=Cutwatch.ReportPart

  scada:
    protocol: opcua-server
    listen: 127.0.0.1:4841
    security: none      # for loopback alone. Elsewhere, give identity and client_certificates
    show_unarmed: true  # only people read this server
    machines:
      sim-lathe-1: {accept: [acknowledge]}
