# Stands in for the official Python image where no image registry can be reached.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
COPY python /opt/python
RUN /opt/python/bin/python -m venv --clear /usr/local
