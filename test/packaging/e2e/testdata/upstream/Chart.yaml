apiVersion: v2
name: reflector
description: Stands in for emberstack's chart, with its object names, selector and defaults.
version: 9.0.0
