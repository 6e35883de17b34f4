apiVersion: v2
name: cutwatch
description: Live verdicts on part quality, tool wear and anomalies from CNC sensor signals
type: application
version: 0.1.0
appVersion: 0.1.0
# For sidecars that outlast their pod's main container.
kubeVersion: ">=1.29.0-0"
