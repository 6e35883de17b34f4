# What `demo`, `up` and `serve` use when given no file. Channels and segmentation come from the
# bundles. These were trained on simulated data, so they may judge only simulated machines.
profiles:
  sim-lathe:
    simulated: true
    bundles: &bundles
      quality: bundles/quality
      anomaly: bundles/anomaly
      wear: bundles/wear
    # Half of the sixteen passes are roughing, with an Rz above the highest class by design.
    accept: &accept
      rz_um: ["0..10", "10..16", "16..20", out_of_range]

  # The workload that speed is measured on: always cutting, in cuts of 5 s.
  reference:
    simulated: true
    bundles: *bundles
    accept: *accept
    segmentation: {rule: always, cut_s: 5}

machines:
  sim-lathe-*: sim-lathe
  reference-*: reference
