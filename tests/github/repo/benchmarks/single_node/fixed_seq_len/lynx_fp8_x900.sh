#!/usr/bin/env bash
bash "$(dirname "$0")/../../measure.sh"
