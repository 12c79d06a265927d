FROM scratch
COPY reader /
USER 65532
ENTRYPOINT ["/reader"]
