url: http://images.cocodataset.org/zips/val2017.zip
sha256: "4f7e2ccb2866ec5041993c9cf2a952bbed69647b115d0f74da7ce8f4bef82f05"
credit: "COCO 2017 (Lin et al. 2014). Flickr photos under Creative Commons licences, many non-commercial"
bytes: 815585330
photos: 5000
