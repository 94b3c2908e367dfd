needs: {programs: [convert, identify, mogrify], apt: [imagemagick]}
given: convert -size 120x80 gradient:red-blue photo.jpg
cases:
  resize-in-place:
    run: mogrify -resize 50% photo.jpg && identify -format '%m %wx%h' photo.jpg
    prints: JPEG 60x40
  caption:
    run: convert photo.jpg -font DejaVu-Sans -pointsize 20 -annotate +5+40 Café -strip titled.png
  animation:
    run: convert -delay 10 photo.jpg '(' photo.jpg -flip ')' both.gif && identify -format '%s ' both.gif
    prints: 0 1
  the-systems-policy:
    run: convert -list policy
    prints: /etc/ImageMagick-6/policy.xml
