apiVersion: v2
name: fleetpulse
description: Goodput, reliability and power of a GPU fleet
type: application
version: 0.1.0
appVersion: 0.1.0
