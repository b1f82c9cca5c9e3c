FROM python:3.11-slim

ENV PIP_NO_CACHE_DIR=1 TRAJSITE_HOME=/data NUMBA_CACHE_DIR=/var/cache/numba

WORKDIR /source
COPY requirements.txt requirements-dev.txt ./
# The CPU build first; the ordinary one would add gigabytes of CUDA libraries.
# django-storages is the `s3` extra, at the version that the tests use.
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu "$(grep '^torch==' requirements.txt)" \
    && pip install --requirement requirements.txt "$(grep '^django-storages' requirements-dev.txt)"
COPY . .
RUN pip install --no-deps . \
    && useradd --create-home --uid 1000 trajsite \
    && install --directory --owner trajsite --mode 700 /data /var/cache/numba

USER trajsite
WORKDIR /data
RUN python -m clustering.management.warm_up

EXPOSE 8000
CMD ["trajsite", "web", "--host=0.0.0.0"]
